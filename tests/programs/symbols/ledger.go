// All CPU time goes to a method.
package main

type Ledger struct{ total uint64 }

//go:noinline
func (ledger *Ledger) Settle(steps uint64) {
	for i := uint64(0); i < steps; i++ { ledger.total = ledger.total*ledger.total + i } // the hottest line
}

func main() {
	new(Ledger).Settle(60000000)
}
