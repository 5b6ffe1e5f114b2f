// Freeports prints as many free loopback ports as its argument says. They lie below
// the range from which systems number outgoing connections, so they stay free.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
)

func main() {
	n, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal("usage: freeports COUNT")
	}
	var held []net.Listener
	for _, offset := range rand.Perm(10000) {
		if len(held) == n {
			return
		}
		port := strconv.Itoa(20000 + offset)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			held = append(held, listener)
			fmt.Println(port)
		}
	}
	log.Fatal("too few ports are free")
}
