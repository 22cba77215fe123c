// Package systemd installs svc as a user unit, reports the daemon's health to systemd,
// and reads and switches off other units' timers.
package systemd
