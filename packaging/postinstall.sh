#!/bin/sh
# Only an AppArmor that can restrict user namespaces needs the profile, and an older one could not parse it.
# So the profile is linked in here, not shipped in /etc.
set -e
if [ -e /etc/apparmor.d/abi/4.0 ]; then
	ln -sf /usr/share/svc/apparmor /etc/apparmor.d/usr.bin.svc
	if aa-enabled --quiet 2>/dev/null; then
		apparmor_parser --replace /etc/apparmor.d/usr.bin.svc || echo "svc: the AppArmor profile did not load; run svc doctor" >&2
	fi
fi
echo 'svc: as your own user, run "svc install" to start the daemon or to move it to this version.'
