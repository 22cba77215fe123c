package run

import (
	"context"
	"errors"

	"svc/daemon/fence"
	"svc/daemon/secret"
)

// network is a run's secrets and its way out.
type network struct {
	mask *secret.Masker
}

// loadSecrets reads the job's secrets into its environment, and checks its logins.
func (a *attempt) loadSecrets(context.Context) error {
	if len(a.plan.Secrets) > 0 || a.policy.Network.HasHosts() {
		return errors.New("this build cannot give a job hosts or secrets")
	}
	return nil
}

// serveNetwork answers on the fence's sockets, and adds the proxy's variables to the job's environment.
func (a *attempt) serveNetwork(_ context.Context, sockets fence.Sockets) (stop func(), err error) {
	closeSockets(sockets)
	return func() {}, nil
}
