import { GRAMMAR, type Option, VALUED } from "./grammar";

function valueCase({ spellings, choices, isFolder }: Option) {
  const offer = isFolder ? "_zesdex_folders" : `_zesdex_offer "${choices.join(" ")}"`;
  return `    ${spellings.join("|")}) ${offer}; return ;;`;
}

const commandCases = GRAMMAR.map(
  ({ name, options, words }) =>
    `    "${name}") flags="${options.flatMap(({ spellings }) => spellings).join(" ")}" words="${words.join(" ")}" ;;`,
);

/** It needs neither the bash-completion package nor anything newer than the bash 3.2 of macOS. */
export const BASH = `_zesdex_offer() { COMPREPLY=($(compgen -W "$1" -- "$current")); }

_zesdex_folders() {
  local IFS=$'\\n'
  compopt -o filenames 2>/dev/null
  COMPREPLY=($(compgen -d -- "$current"))
}

_zesdex() {
  local current=\${COMP_WORDS[COMP_CWORD]} command= flag= count=0 flags= words= word i
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=\${COMP_WORDS[i]}
    if [[ $flag ]]; then
      [[ $word == = ]] || flag=
      continue
    fi
    case $word in
      ${VALUED.flatMap(({ spellings }) => spellings).join("|")}) flag=$word ;;
      -*) ;;
      *) ((count++)) || command=$word ;;
    esac
  done
  [[ $current == = ]] && current=
  case $flag in
${VALUED.map(valueCase).join("\n")}
  esac
  case $command in
${commandCases.join("\n")}
  esac
  if [[ $current == -* ]]; then _zesdex_offer "$flags"; elif ((count < 2)); then _zesdex_offer "$words"; fi
}

complete -F _zesdex zesdex`;
