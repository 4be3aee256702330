package harness

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy forwards TCP on loopback, and adds the faults of a network.
type Proxy struct {
	// Address is where it listens.
	Address string
	// Connections counts those accepted, and Received the bytes sent to clients.
	Connections, Received atomic.Int64

	listener net.Listener
	target   string
	fault    atomic.Pointer[Fault]
	open     sync.Map
}

// A Fault says what a Proxy does to its connections.
type Fault struct {
	Refuse    bool          // close each at once
	Silent    bool          // hold back what the server sends
	CutAfter  int64         // close each after this many bytes from the server
	FlipAt    int64         // damage the byte from the server at this position in each
	RoundTrip time.Duration // added to every exchange, and to connecting
}

// NewProxy listens on address, whose port may be 0.
func NewProxy(address, target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &Proxy{Address: listener.Addr().String(), listener: listener, target: target}
	p.Set(Fault{})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.Connections.Add(1)
			go p.serve(client)
		}
	}()
	return p, nil
}

// Set applies a fault from now on. The zero Fault heals.
func (p *Proxy) Set(f Fault) {
	if p.fault.Store(&f); f.Refuse {
		p.Cut()
	}
}

// Cut closes the connections that are open.
func (p *Proxy) Cut() {
	for conn := range p.open.Range {
		conn.(net.Conn).Close()
	}
}

// Close stops the proxy.
func (p *Proxy) Close() { p.listener.Close(); p.Set(Fault{Refuse: true}) }

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	p.open.Store(client, nil)
	defer p.open.Delete(client)
	if p.fault.Load().Refuse {
		return
	}
	time.Sleep(p.fault.Load().RoundTrip)
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		p.forward(server, client, false)
		server.Close()
	}()
	p.forward(client, server, true)
}

type packet struct {
	data []byte
	due  time.Time
}

var packetBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// forward queues what it reads, so that a delay adds latency without taking bandwidth.
func (p *Proxy) forward(to, from net.Conn, fromServer bool) {
	queue := make(chan packet, 32)
	go func() {
		defer close(queue)
		for {
			buffer := packetBuffers.Get().(*[128 << 10]byte)
			n, err := from.Read(buffer[:])
			if err != nil {
				return
			}
			queue <- packet{buffer[:n], time.Now().Add(p.fault.Load().RoundTrip / 2)}
		}
	}()
	var sent int64
	for next := range queue {
		time.Sleep(time.Until(next.due))
		data, isLast := next.data, false
		if fromServer {
			data, isLast = p.tamper(data, sent)
			p.Received.Add(int64(len(data)))
		}
		if _, err := to.Write(data); err != nil || isLast {
			from.Close()
			to.Close()
		}
		sent += int64(len(data))
		packetBuffers.Put((*[128 << 10]byte)(next.data[:cap(next.data)]))
	}
}

func (p *Proxy) tamper(data []byte, sent int64) (_ []byte, isLast bool) {
	for p.fault.Load().Silent {
		time.Sleep(10 * time.Millisecond)
	}
	f := p.fault.Load()
	if at := f.FlipAt - sent; f.FlipAt > 0 && at >= 0 && at < int64(len(data)) {
		data[at] ^= 1
	}
	if f.CutAfter > 0 && sent+int64(len(data)) >= f.CutAfter {
		return data[:max(0, f.CutAfter-sent)], true
	}
	return data, false
}
