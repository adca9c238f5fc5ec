package agenttest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

type tool struct{ Name string }

func (s *Server) anthropic(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Messages []turn
		Tools    []tool
	}
	body := decode(r, &request)
	step, id := s.next(Request{request.Model, prompts(request.Messages), body}, len(request.Tools) > 0)
	if step.status != 0 {
		kind := map[int]string{400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}[step.status]
		message := cmp.Or(step.text, http.StatusText(step.status))
		if step.kind == overflow {
			message = "prompt is too long: 1200000 tokens > 1000000 maximum"
		}
		step.fail(w, object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": message}})
		return
	}

	name, input := claudeTool(step, request.Tools)
	if strings.Contains(r.UserAgent(), "opencode") {
		name, input = openCodeTool(step)
	}
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": step.message()}, "end_turn"
	if name != "" {
		block = object{"type": "tool_use", "id": "toolu_" + id, "name": name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(input)}, "tool_use"
	}
	stream(w,
		object{"type": "message_start", "message": object{
			"id": "msg_" + id, "type": "message", "role": "assistant", "model": request.Model, "content": []object{},
			"usage": object{"input_tokens": Usage.Input, "cache_read_input_tokens": Usage.CacheRead, "cache_creation_input_tokens": 0, "output_tokens": 1},
		}},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": Usage.Output}},
		object{"type": "message_stop"})
}

func claudeTool(step Step, offered []tool) (name string, input any) {
	switch {
	case step.kind == write:
		return "Write", object{"file_path": step.path, "content": step.text}
	case step.kind == run:
		return "Bash", object{"command": step.text}
	case step.kind == ask:
		return "mcp__naxos__ask_human", object{"question": step.text}
	case step.kind == answer && slices.Contains(offered, tool{"StructuredOutput"}):
		return "StructuredOutput", json.RawMessage(step.text)
	}
	return "", nil
}

func openCodeTool(step Step) (name string, input any) {
	switch step.kind {
	case write:
		return "write", object{"filePath": step.path, "content": step.text}
	case run:
		return "bash", object{"command": step.text, "description": "Runs a command"}
	case ask:
		return "naxos_ask_human", object{"question": step.text}
	default:
		return "", nil
	}
}

func (s *Server) openAI(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model string
		Input []turn
		Tools []tool
	}
	body := decode(r, &request)
	step, id := s.next(Request{request.Model, prompts(request.Input), body}, len(request.Tools) > 0 || strings.Contains(body, `"additional_tools"`))
	created := object{"type": "response.created", "response": object{"id": "resp_" + id}}
	call := func(name string, arguments object) object {
		return object{"type": "function_call", "call_id": "call_" + id, "name": name, "arguments": encode(arguments)}
	}
	var item object
	switch step.kind {
	case refuse:
		step.fail(w, object{"error": object{"message": cmp.Or(step.text, http.StatusText(step.status))}})
		return
	case overflow:
		failure := object{"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}
		stream(w, created, object{"type": "response.failed", "response": object{"id": "resp_" + id, "error": failure}})
		return
	case write:
		lines := strings.ReplaceAll(strings.TrimSuffix(step.text, "\n"), "\n", "\n+")
		item = call("exec_command", object{"cmd": "apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: " + step.path + "\n+" + lines + "\n*** End Patch\nPATCH"})
	case run:
		item = call("exec_command", object{"cmd": step.text})
	case ask:
		item = call("ask_human", object{"question": step.text})
		item["namespace"] = "mcp__naxos"
	case say, answer:
		item = object{"type": "message", "role": "assistant", "id": "msg_" + id, "content": []object{{"type": "output_text", "text": step.message()}}}
	}
	input := Usage.Input + Usage.CacheRead
	stream(w, created, object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": object{"id": "resp_" + id, "usage": object{
			"input_tokens": input, "input_tokens_details": object{"cached_tokens": Usage.CacheRead},
			"output_tokens": Usage.Output, "total_tokens": input + Usage.Output,
		}}})
}

func (s *Server) gemini(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Contents []turn
		Tools    []tool
	}
	body := decode(r, &request)
	model, method, _ := strings.Cut(r.PathValue("call"), ":")
	step, _ := s.next(Request{model, prompts(request.Contents), body}, len(request.Tools) > 0)
	call := func(name string, args object) object {
		return object{"functionCall": object{"name": name, "args": args}}
	}
	var part object
	switch step.kind {
	case refuse, overflow:
		status := map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}[step.status]
		message := cmp.Or(step.text, http.StatusText(step.status))
		if step.kind == overflow {
			message = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
		}
		step.fail(w, object{"error": object{"code": step.status, "message": message, "status": cmp.Or(status, "INTERNAL")}})
		return
	case write:
		part = call("write_file", object{"file_path": step.path, "content": step.text})
	case run:
		part = call("run_shell_command", object{"command": step.text})
	case ask:
		part = call("mcp_naxos_ask_human", object{"question": step.text})
	case say, answer:
		part = object{"text": step.message()}
	}
	input := Usage.Input + Usage.CacheRead
	reply := object{
		"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": input, "cachedContentTokenCount": Usage.CacheRead,
			"candidatesTokenCount": Usage.Output, "totalTokenCount": input + Usage.Output,
		},
	}
	if method == "streamGenerateContent" {
		stream(w, reply)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply)
}
