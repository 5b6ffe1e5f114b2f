package testenv

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The keys that open a Bucket.
const (
	AccessKey = "test-access"
	SecretKey = "test-secret"
)

// Bucket runs SeaweedFS on loopback for the length of a test, and returns the location of an empty bucket.
func Bucket(t testing.TB) string {
	t.Helper()
	weed, dir := Program(t, "weed"), t.TempDir()
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, AccessKey, SecretKey)
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"server", "-dir=.", "-ip=127.0.0.1", "-master.telemetry=false", "-master.raftHashicorp", "-master.electionTimeout=1s",
		"-master.volumeSizeLimitMB=64", "-volume.max=100", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	var output bytes.Buffer
	ctx, stop := context.WithCancel(context.Background())
	server := exec.CommandContext(ctx, weed, args...)
	server.Dir, server.Stdout, server.Stderr = dir, &output, &output
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	end := func() { stop(); _ = server.Wait() }
	t.Cleanup(end)

	endpoint := fmt.Sprintf("127.0.0.1:%d", ports[0])
	client, err := minio.New(endpoint, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), MaxRetries: 1})
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		_ = client.MakeBucket(ctx, "captures", minio.MakeBucketOptions{}) // the upload tells whether there is one
		if _, err = client.PutObject(ctx, "captures", "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{}); err == nil {
			return "s3://captures/a/prefix?endpoint=http://" + endpoint
		}
		if time.Now().After(deadline) {
			end()
			t.Fatalf("SeaweedFS did not start: %v\n%s", err, &output)
		}
	}
}

// freePorts picks from below the range that systems give to outgoing connections.
func freePorts(t testing.TB, n int) (ports []int) {
	for _, offset := range rand.Perm(5000) {
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 15000+offset)); err == nil {
			listener.Close()
			ports = append(ports, 15000+offset)
			if len(ports) == n {
				return ports
			}
		}
	}
	t.Fatal("too few ports are free")
	return nil
}
