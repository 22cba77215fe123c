#!/bin/sh
# After a bootout the service still shows in two prints, and then two bootstraps fail with 5.
cd "$(dirname "$0")" || exit 1
echo "$*" >>calls

fail() {
	echo "$verb failed: $1" >&2
	exit "$1"
}

# Succeeds as long as the file has lines left to take.
take() {
	[ -s "$1" ] && sed 1d "$1" >rest && mv rest "$1"
}

verb=$1
[ -e "fail-$verb" ] && fail "$(cat "fail-$verb")"
case $verb in
print)
	[ "$2" = gui/501 ] && exit 0
	[ -e leaving ] && ! take leaving && rm leaving loaded
	[ -e loaded ] || fail 113
	;;
bootout)
	[ -e loaded ] || fail 3
	printf '\n\n' | tee leaving >settling
	;;
bootstrap)
	[ -e disabled ] && fail 119
	if [ -e loaded ] || [ ! -f "$3" ] || take settling; then fail 5; fi
	touch loaded
	;;
enable) rm -f disabled ;;
disable) touch disabled ;;
*) fail 64 ;;
esac
