package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"svc/daemon/doctor"
)

func newDoctorCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try every layer on this machine, and say how to fix what fails",
		Long: `Tries the kernel's features, the fence, the tripwire, the settings, the jobs'
PATH and the service, and sends a test notification. It changes nothing.
The exit code is 1 if a check fails; a warning leaves it at 0.`,
		Example: `  svc doctor
  svc doctor --json`,
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dirs, err := a.dirs()
		if err != nil {
			return err
		}
		healthy := true
		doctor.Run(cmd.Context(), dirs, func(finding doctor.Finding) {
			healthy = healthy && finding.OK
			if *asJSON {
				err = errors.Join(err, a.printJSON(finding))
			} else {
				a.printFinding(finding)
			}
		})
		if !healthy {
			return exitWith(exitFailure, err)
		}
		return err
	}
	return cmd
}

func (a *app) printFinding(f doctor.Finding) {
	color := map[doctor.State]style{doctor.OK: green, doctor.Warn: yellow, doctor.Fail: red}[f.State]
	a.printWrapped(fmt.Sprintf("%s%*s%-15s", a.paint(color, string(f.State)), 6-len(f.State), "", f.Check), a.shortText(f.Detail))
	if f.Fix == "" {
		return
	}
	advice, commands, _ := strings.Cut(f.Fix, "\n")
	a.printWrapped(strings.Repeat(" ", 16)+a.paint(bold, "fix: "), a.shortText(advice))
	if commands != "" {
		// Not indented, so that they can be pasted.
		a.printf("\n%s\n", printableLines(commands))
	}
}
