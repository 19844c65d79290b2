package record

import "github.com/google/pprof/profile"

// MemoryGrowth is the memory that piled up in a backend. Either part is empty if none did.
type MemoryGrowth struct {
	// Kept is what each execution left behind, in the contexts that grew without levelling off.
	Kept HeldMemory
	// Executions is the number over which they grew.
	Executions int
	// AtPeak is what one execution held at once, in the large contexts that only its end frees.
	AtPeak HeldMemory
}

// HeldMemory is some contexts' memory, and who allocated it.
type HeldMemory struct {
	// Contexts has the number and the bytes of the contexts of each name.
	Contexts map[string]Amount
	// Holders has the stacks that allocated chunks in those contexts which were not freed. A sample's values
	// are the chunks and their bytes, and its ContextLabel is the context's name.
	Holders *profile.Profile
}

// ContextLabel is the label of a sample in HeldMemory.Holders.
const ContextLabel = "context"

// The server's names for the memory of a whole query, and for that of one result of SPI.
const (
	QueryContext     = "ExecutorState"
	SPIResultContext = "SPI TupTable"
)
