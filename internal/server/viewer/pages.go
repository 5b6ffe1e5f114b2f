package viewer

import (
	"fmt"
	"io"
	"net/http"

	"github.com/lodestone/lodestone/internal/server/pages"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// mountPages mounts the web pages, which answer every error with a page.
func (v *Viewer) mountPages() {
	readOnly := v.Access.Public && v.Access.Token == ""
	site := pages.New(pages.Config{
		Archive: v.Archive, Queries: v.queries, Sources: v.sources, Cluster: v.Cluster, SendFile: sendFile,
		// With private reads the browser has asked for the token, and sends it by itself.
		AskToken: v.Access.Token != "" && !v.Access.PrivateReads, ReadOnly: readOnly,
	})
	v.mount(route.Anyone, "GET /static/", pages.Static)
	for _, page := range site.Routes() {
		v.mount(route.Anyone, page.Pattern, func(w http.ResponseWriter, r *http.Request) error {
			err := v.authorizePage(page.Writes, w, r)
			if err == nil {
				err = page.Serve(w, r)
			}
			if err != nil {
				site.Fail(w, toAPIError(err))
			}
			return nil
		})
	}
}

// authorizePage is authorize, but also takes the token from the field "token" of a form that writes.
func (v *Viewer) authorizePage(writes bool, w http.ResponseWriter, r *http.Request) error {
	err := v.authorize(route.Reader, w, r)
	if err == nil && r.Method == http.MethodPost {
		r.Body = http.MaxBytesReader(w, r.Body, maxQueryBytes)
		if err = r.ParseForm(); err != nil {
			return badRequest(fmt.Errorf("the form cannot be read: %w", err))
		}
	}
	if err == nil && writes {
		if token := r.PostForm.Get("token"); token != "" {
			r.Header.Set("Authorization", "Bearer "+token)
		}
		err = v.authorize(route.Writer, w, r)
	}
	if err == nil {
		return v.Archive.Store.Sync(r.Context())
	}
	if toAPIError(err).Status != http.StatusUnauthorized {
		return err
	}
	if v.Access.PrivateReads {
		return api.Errorf(http.StatusUnauthorized, "sign in with any name, and the server's token as the password")
	}
	w.Header().Del("WWW-Authenticate")
	return api.Errorf(http.StatusForbidden, "that is not the server's token: go back, and give the one that it was started with")
}

// sendFile streams a download.
func sendFile(w http.ResponseWriter, r *http.Request, name, mediaType string, write func(io.Writer) error) error {
	w.Header().Set("Content-Disposition", "attachment; filename="+name)
	w.Header().Set("Cache-Control", "private, no-cache")
	out := newStream(w, r, contentType(mediaType))
	return out.end(write(out))
}
