package mcpserver

import (
	"container/list"
	"net"
	"net/http"
	"sync"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/budget"
)

const (
	// connectionBytes is what a connection takes: its buffers, its goroutines, a
	// request's headers, and the question to GitLab about its token.
	connectionBytes = 128 << 10
	// lobbyGrace is how long a connection keeps its place in a full lobby. It is
	// time enough to send a request and have its token checked.
	lobbyGrace = time.Second
	// lobbyRetry is how often a connection tries to enter a full lobby.
	lobbyRetry = 5 * time.Millisecond
)

// A lobby holds the connections that are working for no known caller: new and
// idle ones, and those whose token is being checked. They have one share between
// them. When it is full, the one that has been there longest is closed, so that
// holding connections open keeps nobody out.
type lobby struct {
	budget budget.Budget

	mu     sync.Mutex
	queue  list.List // Of place, oldest first.
	places map[net.Conn]*list.Element
}

type place struct {
	conn    net.Conn
	since   time.Time
	release func()
}

type connKey struct{}

func newLobby(spend budget.Budget) *lobby {
	return &lobby{budget: spend, places: map[net.Conn]*list.Element{}}
}

// track is an [http.Server.ConnState]. While it waits with a new connection, no
// other is accepted.
func (l *lobby) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew, http.StateIdle:
		for !l.enter(conn) {
			time.Sleep(lobbyRetry)
		}
	case http.StateClosed, http.StateHijacked:
		l.leave(conn)
	case http.StateActive: // It leaves once its caller is known.
	}
}

// enter reports whether conn has a place now.
func (l *lobby) enter(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.places[conn] == nil {
		release, ok := l.budget.Borrow(connectionBytes)
		switch oldest := l.queue.Front(); {
		case ok:
			l.places[conn] = l.queue.PushBack(place{conn, time.Now(), release})
		case oldest == nil || time.Since(oldest.Value.(place).since) < lobbyGrace:
			return false
		default:
			// Closing a TLS connection writes to it, which may take seconds.
			go l.remove(oldest).Close()
		}
	}
	return true
}

// leave gives up conn's place, if it has one.
func (l *lobby) leave(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if held := l.places[conn]; held != nil {
		l.remove(held)
	}
}

func (l *lobby) remove(held *list.Element) net.Conn {
	p := l.queue.Remove(held).(place)
	delete(l.places, p.conn)
	p.release()
	return p.conn
}
