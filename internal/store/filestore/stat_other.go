//go:build !unix

package filestore

import "os"

func stat(file *os.File) (state, error) {
	info, err := file.Stat()
	if err != nil {
		return state{}, err
	}
	modified := info.ModTime().UnixNano()
	return state{regular: info.Mode().IsRegular(), size: info.Size(), modified: modified, changed: modified}, nil
}
