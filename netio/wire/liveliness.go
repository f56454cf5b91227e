package wire

// A participant message is a header, the sender's prefix, a big-endian kind, and bytes that mean nothing here.
const (
	participantKindAt     = 4 + len(Prefix{}) + 3
	participantMessageLen = participantKindAt + 1 + 8

	kindAutomaticUpdate = 1
	kindManualUpdate    = 2
)

// ParticipantMessage returns the payload by which a participant says that it is running or, if manual, that one
// of its writers has been asserted.
func ParticipantMessage(source Prefix, manual bool) (payload [participantMessageLen]byte) {
	payload[1], payload[participantKindAt] = 1, kindAutomaticUpdate // little-endian XCDR1
	if manual {
		payload[participantKindAt] = kindManualUpdate
	}
	copy(payload[4:], source[:])
	return payload
}

// AssertsParticipant reports whether the sample is a manual participant message.
func (d *Data) AssertsParticipant() bool {
	return d.Writer == LivelinessWriter && len(d.Payload) > participantKindAt &&
		[4]byte(d.Payload[participantKindAt-3:]) == [4]byte{3: kindManualUpdate}
}
