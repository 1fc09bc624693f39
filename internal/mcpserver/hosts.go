package mcpserver

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A hostList holds host names as [hostname] spells them.
type hostList []string

func newHostList(config HTTPConfig) (list hostList) {
	for _, host := range config.Hosts {
		list = append(list, hostname(host))
	}
	// GitLab's own nginx passes on GitLab's name.
	if home, err := url.Parse(config.GitLab.BaseURL()); err == nil {
		list = append(list, hostname(home.Host))
	}
	if config.PublicURL != nil {
		list = append(list, hostname(config.PublicURL.Host))
	}
	return list
}

// admitsHost refuses a name that a web page could have pointed at this server
// through its own DNS. That cannot be done with an address.
func (l hostList) admitsHost(host string) bool {
	name := hostname(host)
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || slices.Contains(l, name)
}

// admitsOrigin refuses a browser's request from another site. A listed name
// passes whatever the Host, which a proxy may have rewritten.
func (l hostList) admitsOrigin(origin, host string) bool {
	if origin == "" {
		return true
	}
	u, err := url.Parse(origin)
	return err == nil && u.Host != "" && (strings.EqualFold(u.Host, host) || slices.Contains(l, hostname(u.Host)))
}

func hostname(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}
