package flags

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// addCertificates adds the PEM certificates in the file at path to pool.
func addCertificates(pool *x509.CertPool, path string) error {
	pem, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !pool.AppendCertsFromPEM(pem) {
		return fmt.Errorf("%s holds no PEM certificate", path)
	}
	return nil
}

// loadKeyPair reads the files of the flags PREFIX-cert and PREFIX-key.
func loadKeyPair(prefix, certPath, keyPath string) ([]tls.Certificate, error) {
	if certPath == "" || keyPath == "" {
		return nil, fmt.Errorf("%s-cert and %[1]s-key are both needed", prefix)
	}
	pair, err := tls.LoadX509KeyPair(certPath, keyPath)
	if err != nil {
		return nil, fmt.Errorf("%s-cert and %[1]s-key: %w", prefix, err)
	}
	return []tls.Certificate{pair}, nil
}
