package main

import (
	"io"
	"os"
)

// app is what all commands share. Nothing in it touches the disk until a command asks.
type app struct {
	stdout, stderr        io.Writer
	configFlag, stateFlag string
	color                 colorMode
}

func newApp() *app {
	return &app{stdout: os.Stdout, stderr: os.Stderr, color: colorAuto}
}
