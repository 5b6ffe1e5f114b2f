package httpcall

import (
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

func basicCredentials(user *url.Userinfo) string {
	if user == nil {
		return ""
	}
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

var challengeField = regexp.MustCompile(`(\w+)="([^"]*)"`)

// digestCredentials answers an MD5 Digest challenge (RFC 7616), which is what
// Virtuoso sends. It returns "" if there is none.
func digestCredentials(reply http.Header, user *url.Userinfo, method, uri string) string {
	sum := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	for _, challenge := range reply.Values("WWW-Authenticate") {
		if !strings.HasPrefix(challenge, "Digest ") || strings.Contains(challenge, "SHA-") {
			continue
		}
		given := map[string]string{}
		for _, field := range challengeField.FindAllStringSubmatch(challenge, -1) {
			given[field[1]] = field[2]
		}
		const count = "00000001"
		password, _ := user.Password()
		ours := rand.Text()
		response := sum(sum(user.Username(), given["realm"], password), given["nonce"], count, ours, "auth", sum(method, uri))
		return fmt.Sprintf(`Digest username=%q, realm=%q, nonce=%q, uri=%q, algorithm=MD5, response=%q, opaque=%q, qop=auth, nc=%s, cnonce=%q`,
			user.Username(), given["realm"], given["nonce"], uri, response, given["opaque"], count, ours)
	}
	return ""
}

// Redacted returns a URL without its password, and a path as it is.
func Redacted(target string) string {
	if u, err := url.Parse(target); err == nil && u.User != nil {
		return u.Redacted()
	}
	return target
}
