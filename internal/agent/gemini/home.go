package gemini

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tailscale/hujson"

	"naxos/internal/agent"
	"naxos/internal/agent/askhuman"
)

const (
	stateFolder = "naxos" // in the user's folder; it keeps conversations from call to call
	policyFile  = "policy.toml"
)

type object = map[string]any

func userFolder(env agent.Env) string {
	return filepath.Join(env.Folder("GEMINI_CLI_HOME", ""), ".gemini")
}

func chatPattern(own, id string) string {
	return filepath.Join(own, stateFolder, "*", "chats", fmt.Sprintf("session-*-%.8s.jsonl", id))
}

// furnish makes a home for one call, since Gemini CLI takes an MCP server only from its settings file.
// It has a copy of the user's settings, and links to their login and instructions.
func furnish(home, own string, call agent.Call, questions *askhuman.Server) error {
	settings, err := readSettings(own)
	if err != nil {
		return err
	}
	section(settings, "experimental")["enableAgents"] = false // their usage is recorded where it is not metered
	section(settings, "general")["enableAutoUpdate"] = false
	if questions != nil {
		settings["mcpServers"] = object{askhuman.Name: object{
			"httpUrl": questions.URL, "headers": object{"Authorization": "Bearer " + questions.Token},
			"trust": true, "timeout": askhuman.Timeout.Milliseconds(),
		}}
	}
	data, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	folder, state := filepath.Join(home, ".gemini"), filepath.Join(own, stateFolder)
	errs := []error{
		os.Mkdir(folder, 0o700), os.MkdirAll(state, 0o700),
		os.WriteFile(filepath.Join(folder, "settings.json"), data, 0o600),
		os.WriteFile(filepath.Join(home, policyFile), []byte(policyFor(call)), 0o600),
		os.Symlink(state, filepath.Join(folder, "tmp")),
	}
	for _, name := range []string{"oauth_creds.json", "gemini-credentials.json", "google_accounts.json", ".env", "../.env", "GEMINI.md"} {
		if _, err := os.Stat(filepath.Join(own, name)); err == nil {
			errs = append(errs, os.Symlink(filepath.Join(own, name), filepath.Join(folder, name)))
		}
	}
	return errors.Join(errs...)
}

func readSettings(folder string) (object, error) {
	settings, path := object{}, filepath.Join(folder, "settings.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return settings, nil
	}
	if err == nil {
		data, err = hujson.Standardize(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil || settings == nil {
		return object{}, fmt.Errorf("read %s: %w", path, errors.Join(errors.New("it must hold a JSON object"), err))
	}
	return settings, nil
}

// section gives the object under a key, which it adds if need be.
func section(settings object, key string) object {
	found, ok := settings[key].(object)
	if !ok {
		found = object{}
		settings[key] = found
	}
	return found
}

func policyFor(call agent.Call) string {
	// Leaving plan mode would switch every protection off.
	rules := "[[rule]]\ntoolName = ['enter_plan_mode', 'exit_plan_mode']\ndecision = 'deny'\npriority = 999\n[[rule]]\n"
	switch {
	case !call.Role.Edits():
		return rules + "toolName = ['write_file', 'replace', 'run_shell_command']\ndecision = 'deny'\npriority = 999\n"
	case call.Process.Sandbox != nil:
		return rules + "toolName = ['run_shell_command', 'web_fetch']\nallowRedirection = true\ndecision = 'allow'\npriority = 100\n"
	}
	commands, _ := json.Marshal(agent.BuildCommands())
	return rules + "toolName = 'run_shell_command'\ncommandPrefix = " + string(commands) + "\ndecision = 'allow'\npriority = 100\n"
}
