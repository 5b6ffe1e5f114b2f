package viewer

import (
	_ "embed" // for the description
	"net/http"
)

//go:embed openapi.json
var openAPI []byte

func describeAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/json")
	sendWhole(w, openAPI, "")
	return nil
}
