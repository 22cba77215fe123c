#!/bin/sh
# dpkg passes "remove" and rpm passes 0 when the package goes for good.
set -e
case $1 in
remove | 0)
	if [ -L /etc/apparmor.d/usr.bin.svc ]; then
		apparmor_parser --remove /etc/apparmor.d/usr.bin.svc 2>/dev/null || true
		rm /etc/apparmor.d/usr.bin.svc
	fi
	;;
esac
