// Package money holds the unit in which naxos counts cost.
package money

import "fmt"

// USD is an amount in US dollars.
type USD float64

// Cent is the smallest budget worth giving to a call.
const Cent USD = 0.01

func (d USD) String() string {
	if d > 0 && d < Cent {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", float64(d))
}
