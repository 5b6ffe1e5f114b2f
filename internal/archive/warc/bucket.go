package warc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// ErrUnavailable is wrapped by an error that is the storage's, and says nothing of the file.
var ErrUnavailable = errors.New("the capture storage is unavailable")

// A Bucket is Storage in an S3-compatible bucket. Objects cannot grow, so each
// Sync ends a file, which waits in a temporary one until then.
type Bucket struct {
	client          *minio.Core
	name, prefix    string
	temporaryFolder string
}

// OpenBucket reads a location of the form s3://BUCKET/PREFIX?endpoint=URL&region=NAME.
// Without an endpoint, that of $AWS_ENDPOINT_URL is used, or else Amazon's. Keys
// come from the AWS environment variables or credentials file; with
// credentials=iam, from the role of the machine or container.
func OpenBucket(location, temporaryFolder string) (*Bucket, error) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.User != nil {
		return nil, errors.New("a bucket is named as s3://BUCKET/PREFIX?endpoint=URL, with its keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	address, region := os.Getenv("AWS_ENDPOINT_URL"), os.Getenv("AWS_REGION")
	keys := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	for name, values := range u.Query() {
		switch {
		case name == "endpoint":
			address = values[0]
		case name == "region":
			region = values[0]
		case name == "credentials" && values[0] == "iam":
			keys = []credentials.Provider{&credentials.IAM{}}
		default:
			return nil, fmt.Errorf("a bucket takes endpoint=URL, region=NAME and credentials=iam, not %s=%s", name, values[0])
		}
	}
	endpoint, err := url.Parse(cmp.Or(address, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fmt.Errorf("a bucket's endpoint is an http or https URL, not %q", address)
	}
	if strings.Trim(endpoint.Path, "/") != "" {
		return nil, fmt.Errorf("a bucket's endpoint is a host with no path, not %q: put a folder's name after the bucket's", address)
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(keys), Secure: endpoint.Scheme == "https", Region: region,
	})
	if err != nil {
		return nil, fmt.Errorf("the bucket %s: %w", u.Host, err)
	}
	return &Bucket{client: client, name: u.Host, prefix: strings.Trim(u.Path, "/"), temporaryFolder: temporaryFolder}, nil
}

// Check fails unless the bucket exists and the keys open it.
func (b *Bucket) Check(ctx context.Context) error {
	exists, err := b.client.BucketExists(ctx, b.name)
	if err != nil {
		return b.unavailable(err)
	}
	if !exists {
		return fmt.Errorf("there is no bucket %s at %s: make it first", b.name, b.client.EndpointURL())
	}
	return nil
}

func (b *Bucket) unavailable(err error) error {
	return fmt.Errorf("%w: bucket %s: %w", ErrUnavailable, b.name, err)
}

// Create implements Storage.
func (b *Bucket) Create(name string) (File, error) { return b.newUpload(name) }

func (b *Bucket) newUpload(name string) (*upload, error) {
	f, err := os.CreateTemp(b.temporaryFolder, "upload-*")
	if err != nil {
		return nil, err
	}
	return &upload{file: f, bucket: b, key: path.Join(b.prefix, name)}, nil
}

// Open implements Storage.
func (b *Bucket) Open(name string, offset int64) (io.ReadCloser, error) {
	var opts minio.GetObjectOptions
	if offset > 0 {
		if err := opts.SetRange(offset, 0); err != nil {
			return nil, err
		}
	}
	body, _, _, err := b.client.GetObject(context.Background(), b.name, path.Join(b.prefix, name), opts)
	switch reply := minio.ToErrorResponse(err); {
	case err == nil:
		return download{body, b}, nil
	case reply.Code == minio.NoSuchKey:
		return nil, fmt.Errorf("%s in bucket %s: %w", name, b.name, fs.ErrNotExist)
	case reply.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return http.NoBody, nil
	}
	return nil, b.unavailable(err)
}

// List implements Storage.
func (b *Bucket) List() (files []FileInfo, err error) {
	prefix := strings.TrimPrefix(b.prefix+"/", "/")
	for object := range b.client.ListObjectsIter(context.Background(), b.name, minio.ListObjectsOptions{Prefix: prefix}) {
		if object.Err != nil {
			return nil, b.unavailable(object.Err)
		}
		if name := strings.TrimPrefix(object.Key, prefix); isCaptureFile(name) {
			files = append(files, FileInfo{name, object.Size, object.LastModified})
		}
	}
	return files, nil
}

// Edit implements Storage, by replacing the object with an edited copy.
func (b *Bucket) Edit(name string, edit func(io.WriterAt) error) error {
	old, err := b.Open(name, 0)
	if err != nil {
		return err
	}
	defer old.Close()
	edited, err := b.newUpload(name)
	if err != nil {
		return err
	}
	if _, err = io.Copy(edited, old); err == nil {
		err = edit(edited.file)
	}
	if err == nil {
		_, err = edited.Sync()
	}
	return errors.Join(err, edited.Close())
}

// Remove implements Storage.
func (b *Bucket) Remove(name string) error {
	if err := b.client.RemoveObject(context.Background(), b.name, path.Join(b.prefix, name), minio.RemoveObjectOptions{}); err != nil {
		return b.unavailable(err)
	}
	return nil
}

// A download tells a connection that broke from a file that is cut short.
type download struct {
	io.ReadCloser
	bucket *Bucket
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.bucket.unavailable(err)
	}
	return n, err
}

type upload struct {
	file   *os.File
	size   int64
	bucket *Bucket
	key    string
}

func (o *upload) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	o.size += int64(n)
	return n, err
}

func (o *upload) Sync() (sealed bool, err error) {
	_, err = o.bucket.client.Client.PutObject(context.Background(), o.bucket.name, o.key, io.NewSectionReader(o.file, 0, o.size), o.size,
		minio.PutObjectOptions{ContentType: "application/warc", SendContentMd5: true})
	if err != nil {
		return true, o.bucket.unavailable(err)
	}
	return true, nil
}

func (o *upload) Close() error { return errors.Join(o.file.Close(), os.Remove(o.file.Name())) }
