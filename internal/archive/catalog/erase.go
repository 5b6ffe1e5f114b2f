package catalog

import (
	"errors"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// EraseCaptures deletes captures, and all that was made of them. The logs of jobs keep their URLs.
func (tx *Tx) EraseCaptures(captures []capturedb.Capture) error {
	if err := tx.db.ExcludeWorkers(); err != nil {
		return err
	}
	for _, c := range captures {
		if err := errors.Join(tx.Frontier.ReleasePending(c), tx.eraseCapture(c)); err != nil {
			return err
		}
	}
	return tx.Captures.RemoveDocuments(captures)
}

func (tx *Tx) eraseCapture(c capturedb.Capture) error {
	for _, table := range []string{"readings", "problems", "derivations"} {
		if err := tx.db.Exec(`DELETE FROM `+table+` WHERE capture = ?`, c.ID); err != nil {
			return err
		}
	}
	host, hash := rowid.Key(c.Document)
	return errors.Join(
		tx.db.Exec(`DELETE FROM captures WHERE id = ?`, c.ID),
		tx.db.Exec(`DELETE FROM model_replies WHERE document = ?`, hash),
		tx.db.Exec(`UPDATE urls SET capture = 0, hint = 0, reason = CASE WHEN state = 2 THEN 'forgotten' ELSE reason END
			WHERE job IN (SELECT id FROM jobs) AND host = ? AND hash = ? AND capture = ?`, int64(host), hash, c.ID))
}

// EraseTraces ends the erasing of a selection: captures of other documents no
// longer point at its bodies, its hosts' robots.txt are dropped, and no listing or source names it.
func (tx *Tx) EraseTraces(s weburl.Selection) error {
	if err := errors.Join(tx.Frontier.EraseEntries(s), tx.Sources.Erase(s), tx.Watches.EraseAnswers()); err != nil {
		return err
	}
	for _, host := range s.Hosts {
		if err := tx.db.Exec(`DELETE FROM robots WHERE origin IN (?, ?)`, "http://"+host, "https://"+host); err != nil {
			return err
		}
	}
	return tx.db.Exec(`UPDATE captures SET original = 0, warc_file = '', warc_offset = 0
		WHERE original <> 0 AND NOT EXISTS (SELECT 1 FROM captures o WHERE o.id = captures.original)`)
}
