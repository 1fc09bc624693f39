package fakegitlab

import (
	"net/netip"
	"slices"
	"strings"
)

// clientAddress is Rails's remote_ip: of the addresses in X-Forwarded-For and
// then the peer's, the last that is not a trusted proxy. Loopback always is one,
// and what is no address is passed over. If all are trusted, it is the first.
func (c *call) clientAddress() (client netip.Addr) {
	hops := strings.Split(strings.Join(c.Header.Values("X-Forwarded-For"), ","), ",")
	for _, hop := range slices.Backward(append(hops, c.opts.PeerAddress)) {
		addr, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil {
			continue
		}
		if client = addr; !within(addr, append([]string{"127.0.0.1/32", "::1/128"}, c.opts.TrustedProxies...)) {
			break
		}
	}
	return client
}

func within(addr netip.Addr, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) })
}

// admitsAddress applies the IP restriction of a project's group.
func (c *call) admitsAddress(p *Project) bool {
	return p.AllowedIPs == nil || within(c.clientAddress(), p.AllowedIPs)
}
