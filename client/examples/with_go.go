// A client from the bare .proto files:  go run with_go.go HOST:PORT SEQUENCE
//
// tests/released/client_examples.sh shows how the package plumev1 is generated.
package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"google.golang.org/grpc"

	"generated/plumev1"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	connection, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	check(err)
	defer connection.Close()
	request := &plumev1.EmbedRequest{Sequences: []string{os.Args[2]}}
	stream, err := plumev1.NewPlumeServiceClient(connection).Embed(context.Background(), request)
	check(err)

	var data []byte
	for {
		reply, err := stream.Recv()
		if err == io.EOF {
			break
		}
		check(err)
		if failure := reply.Result.Error; failure != nil {
			log.Fatal(failure.Message)
		}
		data = append(data, reply.Result.Tensors[0].Data...)
	}
	first := math.Float32frombits(binary.LittleEndian.Uint32(data))
	fmt.Printf("%d values from %.4f\n", len(data)/4, first)
}
