//go:build linux

package kerberos

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	krbkeytab "github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"golang.org/x/net/dns/dnsmessage"

	. "github.com/harmount/harmount/internal/hartest"
)

// The realms trust each other in a chain: A.TEST, then B.TEST, then C.TEST. One
// MIT KDC serves them on port 88. Each has the service nn/host.REALM, in lower
// case, with its keys in services.keytab. The users alice and bob are in A.TEST.
const (
	realmsText = "[realms]\nA.TEST = {\nkdc = 127.0.0.1\n}\nB.TEST = {\nkdc = 127.0.0.1\n}\nC.TEST = {\nkdc = 127.0.0.1\n}\n"
	usualText  = "[libdefaults]\ndefault_realm = A.TEST\n" + realmsText
)

var hostInA = Service{Name: "nn", Host: "host.a.test"}

// startSite makes a new directory the current one, with krb5.conf and the cache, tickets, in it.
func startSite(t *testing.T) (stopKDC func()) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("KRB5_CONFIG", dir+"/krb5.conf")
	t.Setenv("KRB5_KDC_PROFILE", dir+"/kdc.conf")
	t.Setenv("KRB5CCNAME", "FILE:"+dir+"/tickets")
	Put(t, "krb5.conf", usualText)
	profile := "[kdcdefaults]\nkdc_listen = 127.0.0.1:88\nkdc_tcp_listen = 127.0.0.1:88\n[logging]\nkdc = FILE:" + dir + "/kdc.log\n[realms]\n"
	for _, realm := range []string{"A.TEST", "B.TEST", "C.TEST"} {
		profile += fmt.Sprintf("%s = {\ndatabase_name = %s/%[1]s\nkey_stash_file = %[2]s/%[1]s.stash\nmax_renewable_life = 7d\n"+
			"supported_enctypes = aes256-sha1:normal aes128-sha1:normal aes256-sha2:normal aes128-sha2:normal\n}\n", realm, dir)
	}
	Put(t, "kdc.conf", profile+"[domain_realm]\n.referred.test = B.TEST\n[capaths]\nA.TEST = {\nC.TEST = B.TEST\n}\n")
	run(t, `for r in A B C; do
			kdb5_util -r $r.TEST create -s -P master
			kadmin.local -r $r.TEST addprinc -randkey nn/host.${r,}.test
			kadmin.local -r $r.TEST ktadd -k services.keytab nn/host.${r,}.test
		done
		for r in A B; do kadmin.local -r $r.TEST addprinc -pw trust -e aes256-sha1:normal krbtgt/B.TEST@A.TEST; done
		for r in B C; do kadmin.local -r $r.TEST addprinc -pw trust -e aes256-sha1:normal krbtgt/C.TEST@B.TEST; done
		kadmin.local addprinc -randkey +requires_preauth alice; kadmin.local ktadd -k alice.keytab alice
		kadmin.local addprinc -randkey bob; kadmin.local ktadd -k bob.keytab bob`)
	// The KDC reads its krb5.conf again once a second, and would take up what a test has meant for a client.
	Put(t, "kdc-krb5.conf", usualText)
	return startDaemon(t, "tcp", "127.0.0.1:88", "env", "KRB5_CONFIG="+dir+"/kdc-krb5.conf", "krb5kdc", "-n", "-r", "A.TEST", "-r", "B.TEST", "-r", "C.TEST")
}

// startDaemon returns once the address takes connections.
func startDaemon(t *testing.T, network, address string, command ...string) (stop func()) {
	daemon := exec.Command(command[0], command[1:]...)
	Check(t, daemon.Start())
	stop = func() { _ = daemon.Process.Kill(); _ = daemon.Wait() }
	t.Cleanup(stop)
	eventually(t, address+" listens", func() bool {
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	})
	return stop
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until", what)
		}
	}
}

func try(script string) (string, error) {
	output, err := exec.Command("bash", "-ec", script).CombinedOutput()
	return string(output), err
}

func run(t *testing.T, script string) string {
	t.Helper()
	output, err := try(script)
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

const kinitAlice = "kinit -kt alice.keytab alice@A.TEST"

// wantTicket gets a ticket, and checks as the service would that it proves the user.
func wantTicket(t *testing.T, c *Client, service Service, user string) *Ticket {
	t.Helper()
	ticket, err := c.Ticket(t.Context(), service)
	Check(t, err)
	var outer spnego.SPNEGOToken
	var inner spnego.KRB5Token
	Check(t, outer.Unmarshal(Must(base64.StdEncoding.DecodeString(strings.TrimPrefix(Must(ticket.Negotiate()), "Negotiate ")))))
	Check(t, inner.Unmarshal(outer.NegTokenInit.MechTokenBytes))
	proof := &inner.APReq
	Check(t, proof.Ticket.DecryptEncPart(Must(krbkeytab.Load("services.keytab")), nil))
	granted := proof.Ticket.DecryptedEncPart
	Check(t, proof.DecryptAuthenticator(granted.Key))
	Equal(t, "the ticket's user", Principal{granted.CName.NameString, granted.CRealm}.String(), user)
	Equal(t, "the authenticator's user", Principal{proof.Authenticator.CName.NameString, proof.Authenticator.CRealm}.String(), user)
	return ticket
}

// wantFailure takes nil for an error that matches none of the package's.
func wantFailure(t *testing.T, c *Client, service Service, kind error, phrases ...string) {
	t.Helper()
	_, err := c.Ticket(t.Context(), service)
	if err == nil {
		t.Fatal("got a ticket")
	}
	for _, other := range []error{ErrNoTicket, ErrKeytab, ErrUnknownService, ErrUnreachable, os.ErrNotExist} {
		if errors.Is(err, other) != (other == kind) { //nolint:errorlint // these are the sentinels themselves
			t.Errorf("%q: matching %q is %v", err, other, errors.Is(err, other))
		}
	}
	Mentions(t, err, phrases...)
}

// A zone has one record for each name, without its final dot. A CNAME leads on to the record of its target.
type zone map[string]dnsmessage.ResourceBody

func dnsName(name string) dnsmessage.Name { return dnsmessage.MustNewName(name + ".") }

func (z zone) serve(t *testing.T) {
	conn := Must(net.ListenPacket("udp", "127.0.0.1:53"))
	t.Cleanup(func() { conn.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			size, from, err := conn.ReadFrom(buffer)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buffer[:size]) != nil {
				return
			}
			z.answer(&m)
			_, _ = conn.WriteTo(Must(m.Pack()), from) // the client asks again
		}
	}()
}

func (z zone) answer(m *dnsmessage.Message) {
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	for name := m.Questions[0].Name; ; {
		record := z[strings.ToLower(strings.TrimSuffix(name.String(), "."))]
		if record == nil {
			m.RCode = dnsmessage.RCodeNameError
			return
		}
		alias, isAlias := record.(*dnsmessage.CNAMEResource)
		if isAlias || strings.HasPrefix(fmt.Sprintf("%T", record), "*dnsmessage."+strings.TrimPrefix(m.Questions[0].Type.String(), "Type")+"Resource") {
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: name, Class: dnsmessage.ClassINET}, Body: record})
		}
		if !isAlias {
			return
		}
		name = alias.CNAME
	}
}
