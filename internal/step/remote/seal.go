package remote

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/google/renameio/v2"
)

// key seals the text that passes through Temporal, as an agent may print any secret that it can read.
// It reaches workers through git, so the server never has it.
type key string

// loadKey gives the key in a file, which it makes on first use. Steps outlive a process, and so must their key.
func loadKey(file string) (key, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte(rand.Text())
		err = renameio.WriteFile(file, data, 0o600)
	}
	return key(data), err
}

// name tells the key's owner from others who use the same remote and server.
func (k key) name() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte("name "+k))) }

func (k key) cipher() cipher.AEAD {
	sum := sha256.Sum256([]byte("cipher " + k))
	block, _ := aes.NewCipher(sum[:]) // fails only for a size of key that this is not
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func seal[T any](k key, v T) payload { return encode(k.cipher().Seal(nil, nil, encode(v), nil)) }

func unseal[T any](k key, p payload) (v T, err error) {
	data, err := decode[[]byte](p)
	if err == nil {
		data, err = k.cipher().Open(nil, nil, data, nil)
	}
	if err != nil {
		return v, err
	}
	return decode[T](data)
}
