# node_modules names the store that it was made from, and pnpm refuses it with any other. So the name is the job's
# while pnpm changes node_modules, and the user's before and after.
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-$TMPDIR}" # or its locks go in /tmp
own=$SVC_STATE/pnpm/store
for store in "${pnpm_config_store_dir-}" "${npm_config_store_dir:-$own}"; do
	case $store in "$own" | */svc-pnpm-store) ;; *) exec "$program" "$@" ;; esac
done
users=$HOME/.local/share/pnpm/store
[ "$(uname)" != Darwin ] || users=$HOME/Library/pnpm/store

# With nothing to download, a store that was too large to link file by file is linked whole.
if [ -e "$own/.svc-too-large" ] &&
	{ ! $has_network || { has_word --offline "$@" && [ -z "$(find "$own"/v*/files -type f 2>/dev/null | head -n 1)" ]; }; }; then
	own=$TMPDIR/svc-pnpm-store
	[ -d "$own" ] || for version in "$users"/v*; do
		mkdir -p "$own/${version##*/}"
		for entry in "$version"/files "$version"/index "$version"/index.db "$version"/index.db-wal; do
			if [ -d "$entry" ]; then ln -s "$entry" "$own/${version##*/}"; fi
			if [ -f "$entry" ]; then cp "$entry" "$own/${version##*/}"; fi
		done
	done
fi
# pnpm 10 reads only the first kind of name, of which npm would warn.
export npm_config_store_dir="$own" npm_config_state_dir="$SVC_STATE/pnpm/state" pnpm_config_store_dir="$own"
export npm_config_package_import_method=clone-or-copy npm_config_enable_global_virtual_store=false

top=$(find_up pnpm-workspace.yaml || find_up package.json) && top=${top%/*} || top=$PWD
previous=
for word; do
	case $previous in -C | --dir) top=$word ;; esac
	case $word in --dir=*) top=${word#*=} ;; esac
	previous=$word
done
record=$top/node_modules/.modules.yaml

recorded_store() { sed -nE 's|^ *"?storeDir"?: *"?(.*)/v[0-9]+"?,?$|\1|p' "$record" 2>/dev/null; }

record_store() {
	old=$(recorded_store)
	[ -n "$old" ] && [ "$old" != "$1" ] && [ -w "$record" ] || return 0
	text=$(cat "$record") && printf '%s\n' "${text%%"$old"/v*}$1/v${text#*"$old"/v}" >"$record"
}

before=$(recorded_store)
case $before in "" | "$SVC_STATE"/* | */svc-pnpm-store) before=$users ;; esac
changes='add approve-builds ci dedupe deploy fetch i import install install-test it link ln patch patch-commit
	patch-remove prune rb rebuild remove rm un uninstall unlink up update upgrade'
! has_word "$(echo $changes)" "$@" || record_store "$own"
if has_word "$(echo $changes) dlx outdated view" "$@" && ls "$SVC_STATE"/xdg/pnpm/*.svc-copy >/dev/null 2>&1; then
	for name in git mise pip; do
		[ -L "$SVC_STATE/xdg/$name" ] || ln -s "$HOME/.config/$name" "$SVC_STATE/xdg/$name"
	done
	export XDG_CONFIG_HOME="$SVC_STATE/xdg"
fi
trap : INT TERM HUP
"$program" "$@"
status=$?
[ "$(recorded_store)" != "$own" ] || record_store "$before"
exit $status
