package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
)

// The part of SARIF 2.1.0 that chgate writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version,omitempty"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		// Results is absent when the check could not be made: an empty list would mean "no findings".
		Results    []sarifResult `json:"results,omitzero"`
		Properties struct {
			Verdict Verdict  `json:"verdict"`
			Servers []Server `json:"servers"`
		} `json:"properties"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription,omitzero"`
		Help             sarifText `json:"help"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID       string          `json:"ruleId"`
		RuleIndex    int             `json:"ruleIndex"`
		Level        string          `json:"level"`
		Message      sarifText       `json:"message"`
		Locations    []sarifLocation `json:"locations"`
		Fingerprints struct {
			Object string `json:"chgateObject/v1"`
		} `json:"partialFingerprints"`
		Properties struct {
			Object   string   `json:"object"`
			Evidence Evidence `json:"evidence"`
			Servers  []string `json:"servers"`
		} `json:"properties"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// Square brackets make a link in a SARIF message (section 3.11.6).
var sarifEscaper = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `]`, `\]`)

func sarifMessage(s string) sarifText { return sarifText{sarifEscaper.Replace(Printable(s))} }

func writeSARIF(w io.Writer, r *Report, opts Options) error {
	var run sarifRun
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "chgate", r.Chgate, []sarifRule{}
	run.Properties.Verdict, run.Properties.Servers = r.Verdict, list(r.Servers)
	if r.Verdict == Errored {
		run.Invocations = []sarifInvocation{{Notifications: []sarifNotification{{"error", sarifMessage(r.Error)}}}}
	} else {
		run.Invocations, run.Results = []sarifInvocation{{Successful: true}}, []sarifResult{}
	}
	for _, f := range r.Ranked() {
		// Code scanning ignores SARIF's suppressions, and would open an alert for an accepted finding.
		if f.Allowed != "" {
			continue
		}
		result := sarifResultOf(f, r, opts.Root)
		result.RuleIndex = slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == f.Rule })
		if result.RuleIndex < 0 {
			result.RuleIndex = len(driver.Rules)
			rule := sarifRule{ID: f.Rule, Help: sarifText{"Run: chgate explain " + f.Rule}}
			if opts.Describe != nil {
				rule.ShortDescription.Text = opts.Describe(f.Rule)
			}
			driver.Rules = append(driver.Rules, rule)
		}
		run.Results = append(run.Results, result)
	}
	return encoder(w).Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func sarifResultOf(f Finding, r *Report, root string) sarifResult {
	if f.Message == "" {
		f = f.Composed()
	}
	text := f.Message
	if f.InBase {
		text += "\nIn the base: " + place(f.File, f.Line)
	}
	if f.Fix != "" {
		text += "\nFix: " + f.Fix
	}
	result := sarifResult{RuleID: f.Rule, Level: string(f.Severity), Message: sarifMessage(text)}
	if f.Severity == Notice {
		result.Level = "note"
	}
	result.Fingerprints.Object = fmt.Sprintf("%x", sha256.Sum256([]byte(f.Rule+"\x00"+f.Object)))
	result.Properties.Object, result.Properties.Evidence, result.Properties.Servers = f.Object, f.Evidence, []string{}
	for _, server := range f.Servers {
		result.Properties.Servers = append(result.Properties.Servers, r.serverName(server))
	}
	// Code scanning rejects the whole upload for one result without a location.
	var location sarifLocation
	location.Physical.Artifact.URI = (&url.URL{Path: path.Join(root, cmp.Or(f.File, "chgate.yml"))}).String()
	// A line of the base would point at something else in the head.
	location.Physical.Region.StartLine = 1
	if !f.InBase {
		location.Physical.Region.StartLine = max(f.Line, 1)
	}
	result.Locations = []sarifLocation{location}
	return result
}
