// Package launchd installs svc as a gui agent, and reads and switches off other agents' plists.
// It has no build tags, so that all of it is tested on Linux too.
package launchd
