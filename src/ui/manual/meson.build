write_manual = executable('write-manual', 'completions.c', 'main.c', 'man_page.c', 'markdown.c', 'reference.c',
  dependencies: ui,
)

foreach kind, place : {
  'man': ['tensordbg.1', mandir / 'man1'],
  'bash': ['tensordbg.bash', datadir / 'bash-completion' / 'completions'],
  'zsh': ['_tensordbg', datadir / 'zsh' / 'site-functions'],
  'fish': ['tensordbg.fish', datadir / 'fish' / 'vendor_completions.d'],
}
  custom_target(output: place[0], command: [write_manual, kind], capture: true, install: true, install_dir: place[1])
endforeach

foreach page : ['commands', 'keys']
  test('docs/@0@.md is current'.format(page), find_program('sh'),
    args: [
      '-c', '"$0" "$1" | diff -u "$2" - || { echo "run scripts/update-docs"; exit 1; }',
      write_manual, page, meson.project_source_root() / 'docs' / page + '.md',
    ],
  )
endforeach
