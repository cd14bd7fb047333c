# shellcheck shell=bash
# Completion for bash. It asks --help, so it knows what the installed version has.
_perfsym() {
	local program=$1 current=$2 previous=$3 words='' at=1

	# Global options come before the command. Bash splits --buildid-dir=DIR into three words.
	while ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* ]]; do
		if [[ ${COMP_WORDS[at]} == --buildid-dir ]]; then
			[[ ${COMP_WORDS[at + 1]} == = ]] && at=$((at + 1))
			at=$((at + 1))
		fi
		at=$((at + 1))
	done
	if ((COMP_CWORD == at)) && [[ $current == -* ]]; then
		words='--buildid-dir --help --no-pager --strict --version'
	elif ((COMP_CWORD == at)) || [[ $previous == help ]]; then
		words=$("$program" --help | sed -n 's/^  \([a-z-]*\) .*/\1/p')
	elif [[ $current == -* ]]; then
		words=$("$program" "${COMP_WORDS[at]}" --help 2>/dev/null |
			sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p')
	elif [[ $previous == --format ]]; then
		words='folded pprof firefox speedscope jsonl'
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _perfsym perfsym
