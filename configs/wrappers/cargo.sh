# cargo also looks for settings in each folder above the project, and stops at a file that it may not read.
# Only this variable ends that search below home.
below=${PWD#"$HOME"/}
if [ "$below" != "$PWD" ] && { is_refused ~/.cargo/config.toml || is_refused ~/.cargo/config; }; then
	export __CARGO_TEST_ROOT="$HOME/${below%%/*}"
fi

# For git dependencies cargo uses libgit2, which knows no GIT_CONFIG_GLOBAL and stops at settings that it may not read.
# So cargo gets a home with that file in it, and gives the real home back to the programs that it runs.
own=$TMPDIR/svc-cargo-home
if [ -f "${GIT_CONFIG_GLOBAL-}" ] && [ "$HOME" != "$own" ] &&
	grep -Eqs '"git\+|(^|[{, ])git *=' "$(find_up Cargo.lock)" "$(find_up Cargo.toml)"; then
	mkdir -p "$own/.config"
	ln -sf "$GIT_CONFIG_GLOBAL" "$own/.gitconfig"
	for name in .asdf .config/mise .local .rustup .tool-versions; do
		[ -L "$own/$name" ] || ln -s "$HOME/$name" "$own/$name"
	done
	toolchain=
	case ${1-} in +*) toolchain=$1 && shift ;; esac
	quoted=$(printf %s "$HOME" | sed 's/["\\]/\\&/g')
	set -- ${toolchain:+"$toolchain"} --config "env.HOME.value=\"$quoted\"" --config env.HOME.force=true "$@"
	export HOME="$own"
fi
exec "$program" "$@"
