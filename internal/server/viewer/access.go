package viewer

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/internal/service/query"
)

// Access says who may do what over the network.
type Access struct {
	// Token, if set, is needed for every write.
	Token string
	// PrivateReads makes reads need the token too.
	PrivateReads bool
	// Public is set if the server listens on more than loopback. Without a token it then takes no writes.
	Public bool
	// Hosts are names that a loopback server answers to, besides localhost.
	Hosts []string
	// Origins, if not nil, are the only ones whose pages may read replies, and those may read every route. "*" is all.
	Origins []string
}

// shareWith returns the Access-Control-Allow-Origin of a reply to a page of some origin, or "" for none.
func (a *Access) shareWith(origin string, needs route.Role) string {
	switch {
	case origin == "" || needs == route.Writer:
		return ""
	case a.Origins == nil && needs == route.SharedReader, slices.Contains(a.Origins, "*"):
		return "*"
	case slices.Contains(a.Origins, origin):
		return origin
	}
	return ""
}

// A handler serves a request, or returns why it could not before it wrote anything.
type handler func(http.ResponseWriter, *http.Request) error

// ServeHTTP serves a request from the network.
func (v *Viewer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mux.ServeHTTP(w, withEmbeddedURL(r))
}

// ForOwner returns the handler for the data folder's own user, in this process or
// on its socket, who needs no token and is held to no limits.
func (v *Viewer) ForOwner() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v.ServeHTTP(w, r.WithContext(query.AsOwner(r.Context())))
	})
}

func isOwner(r *http.Request) bool { return query.IsOwner(r.Context()) }

// mount serves a route to the callers that have the role which it needs.
func (v *Viewer) mount(needs route.Role, pattern string, serve handler) {
	v.patterns = append(v.patterns, pattern)
	v.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if len(v.Access.Origins) > 0 {
			w.Header().Add("Vary", "Origin")
		}
		if origin := v.Access.shareWith(r.Header.Get("Origin"), needs); origin != "" {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Expose-Headers", "ETag, Cache-Status, Memento-Datetime, "+api.EpochHeader)
		}
		err := v.authorize(needs, w, r)
		if err == nil && needs != route.Anyone {
			if err = v.Archive.Store.Sync(r.Context()); err != nil {
				err = api.Errorf(http.StatusServiceUnavailable, "%v", err)
			}
		}
		if err == nil {
			err = v.serveInTurn(needs, serve, w, r)
		}
		if err != nil {
			writeError(w, r, err)
		}
	})
}

var crossOrigin = http.NewCrossOriginProtection()

// authorize checks that a caller has a role, and limits the size of its request.
func (v *Viewer) authorize(needs route.Role, w http.ResponseWriter, r *http.Request) error {
	if needs == route.Anyone || isOwner(r) {
		return nil
	}
	a := &v.Access
	if !a.Public && !a.answersTo(r.Host) {
		// Whoever owns that name may have pointed it at loopback, to make this server their page's own origin.
		return api.Errorf(http.StatusForbidden, "this server answers only to localhost, not to %q: add the name with --allow-host", r.Host)
	}
	if r.ContentLength > v.MaxUpload {
		return &http.MaxBytesError{Limit: v.MaxUpload}
	}
	if r.Body != http.NoBody {
		r.Body = http.MaxBytesReader(w, &stallLimitedBody{r.Body, http.NewResponseController(w)}, v.MaxUpload)
	}
	switch {
	case needs == route.Writer && crossOrigin.Check(r) != nil:
		return api.Errorf(http.StatusForbidden, "a page of another origin may not write to this server")
	case needs == route.Writer && a.Public && a.Token == "":
		return api.Errorf(http.StatusForbidden, "this server takes no writes, since it listens on a public address and was started without --token")
	case (needs == route.Writer && a.Token != "" || a.PrivateReads) && !a.isToken(tokenOf(r)):
		w.Header().Add("WWW-Authenticate", `Bearer realm="lodestone"`)
		w.Header().Add("WWW-Authenticate", `Basic realm="lodestone: any name, and the token as password"`)
		return api.Errorf(http.StatusUnauthorized, "this needs the server's token: give it with --token, or as \"Authorization: Bearer TOKEN\"")
	}
	return nil
}

func (a *Access) answersTo(host string) bool {
	name := weburl.HostName(host)
	return name == "" || weburl.IsFixed(name) || slices.ContainsFunc(a.Hosts, func(allowed string) bool { return weburl.HostName(allowed) == name })
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func (a *Access) isToken(given string) bool {
	want, got := sha256.Sum256([]byte(a.Token)), sha256.Sum256([]byte(given))
	return given != "" && subtle.ConstantTimeCompare(want[:], got[:]) == 1
}

// preflight lets pages of other origins use the methods that only read.
func (v *Viewer) preflight(methods string) handler {
	return func(w http.ResponseWriter, _ *http.Request) error {
		h := w.Header()
		if v.Access.Origins == nil {
			h.Set("Access-Control-Allow-Origin", "*")
		}
		h.Set("Access-Control-Allow-Methods", methods)
		h.Set("Access-Control-Allow-Headers", "Accept, Accept-Datetime, Authorization, Content-Type, If-None-Match")
		h.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
}
