// mix is too large for Go to inline, unless a profile shows that its call is hot.
package main

var sink uint64

func mix(x uint64) uint64 {
	for i := 0; i < 4; i++ {
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		x = (x ^ x>>31) * 0xd6e8feb86659fd93
		x = (x ^ x>>29) * 0xff51afd7ed558ccd
		x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
		x = (x ^ x>>32) * 0x9e3779b97f4a7c15
		x = (x ^ x>>28) * 0xa0761d6478bd642f
		x = (x ^ x>>26) * 0xe7037ed1a0b428db
		x = (x ^ x>>25) * 0x8ebc6af09c88c6e3
		x = (x ^ x>>24) * 0x589965cc75374cc3
	}
	return x
}

// This one is inlined anyway, so the profile must place the call by an inlined function's lines.
func step(x uint64) uint64 {
	return mix(x)
}

func main() {
	for i := uint64(0); i < 10000000; i++ {
		sink += step(i)
	}
}
