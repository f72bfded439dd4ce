# Records the README's picture. With helmroom on PATH, from the repository's root: vhs assets/pictures/demo.tape
# Then shrink it: gifsicle -O3 --colors 64 -b assets/pictures/demo.gif
Output assets/pictures/demo.gif
Set Shell bash
Set FontFamily "DejaVu Sans Mono"
Set FontSize 15
Set Width 1060
Set Height 560
Set Padding 12
Set LetterSpacing 0
Set Framerate 10
Set TypingSpeed 45ms
Set Theme "Catppuccin Mocha"

Hide
Type `cd "$(mktemp -d)" && helmroom demo library; helmroom -C library --as pm run --end; echo "status $?"`
Enter
Wait+Screen /need you/
Sleep 1s
Show
Sleep 3s

# In the inbox, answer the question.
Type "0"
Sleep 2.5s
Type "7"
Sleep 2s

# Read a diff, and approve it.
Enter
Sleep 2s
Type "}"
Sleep 1.5s
Type "a"
Sleep 2s

# Reject the next.
Type "rShow the total too"
Sleep 1s
Enter
Sleep 2s

# Run the team, and stop it.
Type "S"
Sleep 1.5s
Type "y"
Sleep 3s
Type "3"
Sleep 5s
Ctrl+X
Sleep 3s

Hide
Type "q"
Wait+Screen /status 0/
