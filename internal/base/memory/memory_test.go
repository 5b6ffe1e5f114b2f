package memory

import (
	"runtime/debug"
	"testing"
)

func TestAccountsShareThePoolAndSmallOnesAlwaysFit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	defer given.Store(0)
	SetBudget(400 << 20)
	var large, other, small Account
	if !large.Resize(100<<20 + freeBytes) {
		t.Fatal("a quarter of the budget was refused")
	}
	if other.Resize(freeBytes + 1) {
		t.Error("a full pool gave more")
	}
	if !small.Resize(freeBytes) {
		t.Error("a small account failed for a large one")
	}
	if !large.Resize(50<<20) || !other.Resize(50<<20) {
		t.Error("what one account gave back did not go to the next")
	}
	large.Close()
	other.Close()
	small.Close()
	if Drawn() != 0 {
		t.Errorf("%d bytes are drawn with every account closed", Drawn())
	}
}
