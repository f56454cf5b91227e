package sqlwire

import (
	"fmt"

	"github.com/sqlbusrt/sqlbusrt/netio/cdr"
	"github.com/sqlbusrt/sqlbusrt/netio/seal"
	"github.com/sqlbusrt/sqlbusrt/netio/wire"
)

// Session encodes the messages between one client and one query service.
//
// A box opens only in the session and the direction that it was sealed for, and within a session request
// ids only rise. So a recorded message is of no use later, and no clock is needed to tell.
type Session struct {
	Key    *seal.Key `json:"-"` // nil on the open channel
	Client string
	Token  string // Offer.Session
}

// AppendRequest appends a request's payload to dst.
func (s *Session) AppendRequest(dst []byte, r *Request) ([]byte, error) {
	return appendMessage(s, requests, dst, r)
}

// DecodeRequest reverses AppendRequest.
func (s *Session) DecodeRequest(payload []byte, r *Request) error {
	return decodeMessage(s, requests, payload, r)
}

// AppendReply appends a reply's payload to dst.
func (s *Session) AppendReply(dst []byte, r *Reply) ([]byte, error) {
	return appendMessage(s, replies, dst, r)
}

// DecodeReply reverses AppendReply.
func (s *Session) DecodeReply(payload []byte, r *Reply) error {
	return decodeMessage(s, replies, payload, r)
}

// Prove signs the offer of this session, which comes from the participant, on the sealed channel.
func (s *Session) Prove(o *Offer, from wire.Prefix) {
	if s.Key != nil {
		o.Proof = s.Key.Seal(nil, nil, s.offerContext(o, from))
	}
}

// Accepts reverses Prove.
func (s *Session) Accepts(o *Offer, from wire.Prefix) bool {
	if s.Key == nil {
		return true
	}
	_, err := s.Key.Open(nil, o.Proof, s.offerContext(o, from))
	return err == nil
}

func (s *Session) offerContext(o *Offer, from wire.Prefix) []byte {
	return s.context(fmt.Sprintf("Offer %q %q %s", o.Node, o.Instance, from))
}

// ClientOf returns whom a request on either channel claims to be from.
func ClientOf(payload []byte) (string, error) {
	var start addressed
	err := addresses.Decode(payload, &start)
	return start.Client, err
}

func (s *Session) context(message string) []byte {
	return []byte(message + "\x00" + s.Token + "\x00" + s.Client)
}

func appendMessage[T any](s *Session, codec *cdr.Codec[T], dst []byte, message *T) ([]byte, error) {
	payload, err := codec.Append(dst, message)
	if err != nil || s.Key == nil {
		return payload, err
	}
	box := s.Key.Seal(nil, payload[len(dst):], s.context(codec.Type().Name))
	return sealed.Append(payload[:len(dst)], &Sealed{Client: s.Client, Box: box})
}

func decodeMessage[T any](s *Session, codec *cdr.Codec[T], payload []byte, message *T) (err error) {
	if s.Key != nil {
		var envelope Sealed
		if err := sealed.Decode(payload, &envelope); err != nil {
			return err
		}
		if payload, err = s.Key.Open(nil, envelope.Box, s.context(codec.Type().Name)); err != nil {
			return err
		}
	}
	return codec.Decode(payload, message)
}
