package main

import (
	"fmt"
	"html"
	"strings"
)

// drawChart gives each job a bar for harmount, the floor and the best peer.
func drawChart(title string, rows []row) string {
	const left, barSpace, step = 130, 480, 22
	colours := map[role]string{ours: "#1f6feb", floor: "#8c959f", peer: "#d4a72c"}
	var longest float64
	for _, r := range rows {
		longest = max(longest, r.best(peer).median().Seconds())
	}
	var b strings.Builder
	y := step
	text := func(x, y int, attributes, s string) {
		fmt.Fprintf(&b, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(s))
	}
	text(10, y, `font-size="15"`, "Seconds on a fresh mount of "+title)
	for _, r := range rows {
		y += step * 3 / 2
		text(10, y, `font-weight="bold"`, strings.ReplaceAll(r.job, "`", ""))
		for _, c := range []*result{r.best(floor), r.results[0], r.best(peer)} {
			y += step
			seconds := c.median().Seconds()
			width := int(seconds / longest * barSpace)
			text(left-8, y, `text-anchor="end"`, c.name)
			fmt.Fprintf(&b, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"16\" fill=\"%s\"/>\n", left, y-13, width, colours[c.role])
			text(left+width+6, y, "", fmt.Sprintf("%.2f", seconds))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, left+barSpace+60, y+step, b.String())
}
