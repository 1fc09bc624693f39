package clients

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"gitlab.com/artifact-proxy/artifact-proxy/test/stack"
)

// patience bounds one run of a client.
const patience = 3 * time.Minute

// A product is an MCP client, and how to run it with no account.
type product struct {
	// name is as in docs/clients.md, and program is below node_modules.
	name, program string
	dialect       dialect
	// file, below the home directory, gets what configure makes of a documented set-up.
	file      string
	configure func(t *testing.T, setup, modelURL string) string
	env       func(modelURL string) []string
	// prompt holds the arguments that start a conversation.
	prompt []string
}

var (
	claudeCode = product{
		name: "Claude Code", program: "@anthropic-ai/claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/claude",
		dialect: anthropic{}, file: ".mcp.json",
		configure: func(_ *testing.T, setup, _ string) string { return setup },
		env: func(modelURL string) []string {
			return []string{
				"ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + modelURL,
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1",
			}
		},
		prompt: []string{"-p", "hello", "--allowedTools", "mcp__artifacts"},
	}
	codex = product{
		name: "Codex", program: ".bin/codex", dialect: openAI{}, file: ".codex/config.toml",
		configure: func(_ *testing.T, setup, modelURL string) string {
			return fmt.Sprintf(`model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
model_providers.mock = { name = "mock", base_url = "%s/v1", env_key = "MOCK_KEY", wire_api = "responses" }
%s`, modelURL, setup)
		},
		env:    func(string) []string { return []string{"MOCK_KEY=dummy"} },
		prompt: []string{"exec", "--skip-git-repo-check", "hello"},
	}
	geminiCLI = product{
		name: "Gemini CLI", program: ".bin/gemini", dialect: gemini{}, file: ".gemini/settings.json",
		configure: func(t *testing.T, setup, _ string) string {
			var settings object
			check(t, json.Unmarshal([]byte(setup), &settings))
			maps.Copy(settings, object{
				"general":   object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
				"privacy":   object{"usageStatisticsEnabled": false},
				"telemetry": object{"enabled": false},
				"security":  object{"auth": object{"selectedType": "gemini-api-key"}, "folderTrust": object{"enabled": false}},
			})
			return marshal(settings)
		},
		env: func(modelURL string) []string {
			return []string{"GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL=" + modelURL, "NO_BROWSER=1"}
		},
		prompt: []string{"-m", "gemini-2.5-pro", "-p", "hello"},
	}
)

// after returns the docs from the first of each landmark on, in turn.
func after(t *testing.T, landmarks ...string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/clients.md")
	check(t, err)
	rest := string(page)
	for _, landmark := range landmarks {
		var found bool
		if _, rest, found = strings.Cut(rest, landmark); !found {
			t.Fatalf("docs/clients.md lacks %q", landmarks)
		}
	}
	return rest
}

// An installation is a product in a new home, with its own model.
type installation struct {
	product
	t        *testing.T
	home     string
	vars     []string
	model    *model
	modelURL string
}

// install sets p up as a section of the docs says.
func (w *world) install(p product, section string, env ...string) *installation {
	t := w.t
	in := &installation{product: p, t: t, home: t.TempDir(), model: &model{dialect: p.dialect, results: make(chan seen), calls: make(chan toolCall)}}
	api := httptest.NewServer(in.model)
	t.Cleanup(api.Close)
	t.Cleanup(func() { close(in.model.calls) })
	in.program, in.modelURL = filepath.Join(w.modules, p.program), api.URL
	in.vars = append(append(p.env(api.URL), "HOME="+in.home, "PATH="+string(w.bin)+":"+os.Getenv("PATH")), env...)

	setup, _, _ := strings.Cut(after(t, "\n## "+section+"\n", "**"+p.name+"**", "```", "\n"), "```")
	setup = strings.NewReplacer("https://gitlab.example.com", w.gitlab.URL, "https://mcp.example.com/mcp", w.endpoint).Replace(setup)
	in.write(p.file, p.configure(t, setup, api.URL))
	return in
}

// write makes a file below the home directory.
func (in *installation) write(name, content string) {
	file := filepath.Join(in.home, name)
	check(in.t, os.MkdirAll(filepath.Dir(file), 0o700))
	check(in.t, os.WriteFile(file, []byte(content), 0o600))
}

func (in *installation) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(in.t.Context(), patience)
	in.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = in.home, in.vars, time.Second
	stack.DieWithParent(cmd)
	return cmd
}

// converse runs the client, and lets script play its model.
func (in *installation) converse(script func(call func(tool string, args object) seen)) {
	t, cmd := in.t, in.command(in.program, in.prompt...)
	var (
		ended   = make(chan struct{})
		out     []byte
		failure error
	)
	go func() {
		defer close(ended)
		out, failure = cmd.CombinedOutput()
	}()
	next := func() seen {
		t.Helper()
		select {
		case result := <-in.model.results:
			return result
		case <-ended:
			t.Fatalf("%s ended early (%v):\n%.3000s", in.name, failure, out)
			return seen{}
		}
	}
	next() // The first turn has only the prompt.
	defer func() {
		select {
		case in.model.calls <- toolCall{}:
		case <-ended:
		}
		if <-ended; failure != nil {
			t.Errorf("%s: %v\n%.3000s", in.name, failure, out)
		}
	}()
	script(func(tool string, args object) seen {
		t.Helper()
		in.model.calls <- toolCall{tool, args}
		return next()
	})
}
