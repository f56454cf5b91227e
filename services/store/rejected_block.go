package store

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/services/store/tsv"
)

// loopFormat inserts a list of rows one by one. It notes each refusal and goes on, but ends at anything that
// might not be one.
const loopFormat = `BEGIN NOT ATOMIC
FOR r IN (WITH listed (n, %s) AS (VALUES %s) SELECT * FROM listed ORDER BY n) DO BEGIN
	DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN
		GET DIAGNOSTICS @sqlbus_last = NUMBER;
		GET DIAGNOSTICS CONDITION @sqlbus_last @sqlbus_code = MYSQL_ERRNO, @sqlbus_error = MESSAGE_TEXT;
		IF NOT @@in_transaction OR @sqlbus_code IN (%s) THEN RESIGNAL; END IF;
		SET @sqlbus_refused = concat(@sqlbus_refused, r.n, ' ', @sqlbus_code, ' ', hex(@sqlbus_error), ',');
	END;
	%s(r.%s);
	SET @sqlbus_judged = r.n + 1;
END; END FOR;
END`

var transientList = strings.ReplaceAll(strings.Trim(fmt.Sprint(transientCodes), "[]"), " ", ",")

// judgeInServer tries the rows one by one without a round trip for each, and returns how many have their
// verdict. That is none on MySQL, which has no such loop outside a procedure, and fewer than all after an
// error that the handler does not take.
func (tx *transaction) judgeInServer(to target, rows [][]byte, verdicts []*Error) (judged int, err error) {
	var list, values []byte
	for i, row := range rows {
		values = tsv.Values(values[:0], row)
		list = append(fmt.Appendf(list, ",(%d,", i), values[1:]...)
	}
	if len(rows) == 1 || len(list) >= min(2*insertSize, tx.store.packetSize/2) {
		return 0, nil
	}
	columns := make([]string, len(cellsOf(rows[0])))
	for i := range columns {
		columns[i] = "c" + strconv.Itoa(i)
	}
	tx.queue("SET @sqlbus_judged = 0, @sqlbus_refused = ''")
	err = tx.exec(fmt.Sprintf(loopFormat, strings.Join(columns, ", "), list[1:], transientList, to.insertHead(), strings.Join(columns, ", r.")))
	if err != nil && !isRefusal(err) {
		return 0, err
	}
	var refused string
	if err := tx.conn.QueryRowContext(tx.ctx, "SELECT @sqlbus_judged, @sqlbus_refused").Scan(&judged, &refused); err != nil {
		return 0, err
	}
	for note := range strings.FieldsFuncSeq(refused, func(r rune) bool { return r == ',' }) {
		number, rest, _ := strings.Cut(note, " ")
		code, message, _ := strings.Cut(rest, " ")
		row, rowErr := strconv.Atoi(number)
		errno, codeErr := strconv.ParseUint(code, 10, 16)
		text, textErr := hex.DecodeString(message)
		if cmp.Or(rowErr, codeErr, textErr) != nil || row < 0 || row >= judged {
			return 0, fmt.Errorf("the server describes a refused row as %q", note)
		}
		verdicts[row] = &Error{Code: uint16(errno), Message: string(text)}
	}
	return judged, nil
}
