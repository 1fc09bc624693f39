// Package certs reads PEM certificates and keys from files.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"sync"
	"time"
)

// AddTo adds the PEM certificates in the file at path to pool.
func AddTo(pool *x509.CertPool, path string) error {
	pem, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !pool.AppendCertsFromPEM(pem) {
		return fmt.Errorf("%s holds no PEM certificate", path)
	}
	return nil
}

// A KeyPair follows a certificate and key on disk, so that renewing them needs
// no restart. It is safe for concurrent use.
type KeyPair struct {
	certPath, keyPath string

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time // Of the certificate's file, when loaded.
}

// LoadKeyPair reads the files of the flags PREFIX-cert and PREFIX-key.
func LoadKeyPair(prefix, certPath, keyPath string) (*KeyPair, error) {
	if certPath == "" || keyPath == "" {
		return nil, fmt.Errorf("%s-cert and %[1]s-key are both needed", prefix)
	}
	pair := &KeyPair{certPath: certPath, keyPath: keyPath}
	if err := pair.refresh(); err != nil {
		return nil, fmt.Errorf("%s-cert and %[1]s-key: %w", prefix, err)
	}
	return pair, nil
}

// Current returns the last pair that was whole: in the middle of a renewal, one
// file is new and the other is not.
func (p *KeyPair) Current() *tls.Certificate {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.refresh()
	return p.loaded
}

func (p *KeyPair) refresh() error {
	info, err := os.Stat(p.certPath)
	if err != nil || p.loaded != nil && info.ModTime().Equal(p.modified) {
		return err
	}
	loaded, err := tls.LoadX509KeyPair(p.certPath, p.keyPath)
	if err == nil {
		p.loaded, p.modified = &loaded, info.ModTime()
	}
	return err
}
