package mcpserver

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// progressInterval is well below any client's patience, and above the time that
// most calls take.
const progressInterval = 2 * time.Second

// reportProgress tells a client that asked for it how many seconds its call has
// taken, until stop is called. Nothing is sent after stop returns.
func reportProgress(ctx context.Context, req *mcp.CallToolRequest) (stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	stopped := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for start, tick := time.Now(), time.Tick(progressInterval); ; {
			select {
			case <-stopped:
				return
			case <-tick:
			}
			seconds := time.Since(start).Seconds()
			// A client that has left ends the call by other means.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: seconds, Message: fmt.Sprintf("Still working after %.0f s", seconds),
			})
		}
	})
	return func() {
		close(stopped)
		reporter.Wait()
	}
}
