package clients

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

// An object is JSON of a vendor's API, of which the tests know only a little.
type object = map[string]any

// A toolCall is what the model asks of its client. One with no tool ends the conversation.
type toolCall struct {
	tool string
	args object
}

// A seen is what a client gave the model as a call's result.
type seen struct {
	text   string
	images int
}

// A dialect is one vendor's API for models.
type dialect interface {
	// isTurn reports whether a request is a turn of the conversation.
	isTurn(path string, request object) bool
	// result finds the result of the call that had this id.
	result(request object, id string) seen
	// answer writes a call as an event stream, or else a line of text.
	answer(w io.Writer, id string, call toolCall)
}

// A model stands in for a vendor's API. It hands the result in each turn to the
// test, and answers with the test's next call.
type model struct {
	dialect dialect
	results chan seen
	calls   chan toolCall
	turns   atomic.Int64
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request object
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		http.NotFound(w, r)
		return
	}
	if strings.HasSuffix(r.URL.Path, ":countTokens") || strings.HasSuffix(r.URL.Path, "/count_tokens") {
		// The figure that matters is Claude Code's, which cuts a result above 25,000 tokens.
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"totalTokens": 1000, "input_tokens": %d}`, r.ContentLength/bytesPerToken)
		return
	}
	var call toolCall
	id := "aside"
	if m.dialect.isTurn(r.URL.Path, request) {
		turn := m.turns.Add(1)
		select {
		case m.results <- m.dialect.result(request, fmt.Sprint("call_", turn-1)):
		case <-r.Context().Done():
			return
		}
		call, id = <-m.calls, fmt.Sprint("call_", turn)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	m.dialect.answer(w, id, call)
}

// bytesPerToken is what a log costs, which is far more than prose.
const bytesPerToken = 2

// send writes events, each under the name in its type.
func send(w io.Writer, events ...object) {
	for _, event := range events {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", marshal(event))
	}
}

func marshal(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// walk visits every object in a JSON value, outer ones first.
func walk(value any, visit func(object)) {
	switch value := value.(type) {
	case object:
		visit(value)
		for _, member := range value {
			walk(member, visit)
		}
	case []any:
		for _, element := range value {
			walk(element, visit)
		}
	}
}

// gather reads content that is a string, or blocks of text and images.
func gather(content any) (got seen) {
	got.text, _ = content.(string)
	walk(content, func(block object) {
		if text, ok := block["text"].(string); ok {
			got.text += text
		}
		if block["type"] == "image" || block["type"] == "input_image" || block["inlineData"] != nil {
			got.images++
		}
	})
	return got
}

type anthropic struct{}

func (anthropic) isTurn(path string, request object) bool {
	tools, _ := request["tools"].([]any)
	return path == "/v1/messages" && len(tools) > 0
}

func (anthropic) result(request object, id string) (got seen) {
	walk(request["messages"], func(block object) {
		if block["tool_use_id"] == id {
			got = gather(block["content"])
		}
	})
	return got
}

func (anthropic) answer(w io.Writer, id string, call toolCall) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if call.tool != "" {
		block = object{"type": "tool_use", "id": id, "name": "mcp__artifacts__" + call.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": marshal(call.args)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	send(w,
		object{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "mock", "content": []any{}, "usage": usage}},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		object{"type": "message_stop"})
}

type openAI struct{}

func (openAI) isTurn(path string, _ object) bool { return path == "/v1/responses" }

func (openAI) result(request object, id string) (got seen) {
	walk(request["input"], func(item object) {
		if item["call_id"] == id && item["output"] != nil {
			got = gather(item["output"])
		}
	})
	return got
}

func (openAI) answer(w io.Writer, id string, call toolCall) {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if call.tool != "" {
		item = object{"type": "function_call", "call_id": id, "namespace": "mcp__artifacts", "name": call.tool, "arguments": marshal(call.args)}
	}
	response := object{"id": "resp_" + id}
	send(w,
		object{"type": "response.created", "response": response},
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": response})
}

type gemini struct{}

func (gemini) isTurn(path string, request object) bool {
	return strings.HasSuffix(path, ":streamGenerateContent") && request["tools"] != nil
}

// result reads the last message, as Gemini CLI shortens older results.
func (gemini) result(request object, _ string) seen {
	contents := request["contents"].([]any)
	last := contents[len(contents)-1]
	got := seen{images: gather(last).images}
	walk(last, func(part object) {
		if response, ok := part["response"].(object); ok {
			for _, text := range response {
				got.text += fmt.Sprint(text)
			}
		}
	})
	return got
}

func (gemini) answer(w io.Writer, _ string, call toolCall) {
	part := object{"text": "Done."}
	if call.tool != "" {
		part = object{"functionCall": object{"name": "mcp_artifacts_" + call.tool, "args": call.args}}
	}
	send(w, object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}})
}
