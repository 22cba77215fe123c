package main

import "github.com/spf13/cobra"

func commands(a *app) []*cobra.Command {
	return []*cobra.Command{
		newCompletionCommand(a),
		newSecretCommand(a),
		newApproveCommand(a),
		newRejectCommand(a),
		newVersionCommand(a),
	}
}
