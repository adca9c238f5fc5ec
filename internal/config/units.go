package config

import "time"

// Seconds is a length of time as nax's settings write it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// Millis is a length of time as nax's questions and hooks write it.
type Millis int64

// Duration converts m.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Secret is a credential. It prints and encodes as a mask; only a conversion to string gives the value.
type Secret string

const mask = "[redacted]"

func (s Secret) String() string { return mask }

// MarshalText masks the secret.
func (s Secret) MarshalText() ([]byte, error) { return []byte(mask), nil }
