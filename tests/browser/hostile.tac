# Names and strings that are markup in HTML, script, SVG or DOT.
func @"</script><script>window.hacked=1</script>"(%"<img src=x onerror=window.hacked=1>") {
    %"a\"]; n9 -> n8 [label=\"b" = new
    %"<b>&amp;\\N{|}" = "<!-- ]]> </style><svg onload=window.hacked=1> \\l"
    %"a\"]; n9 -> n8 [label=\"b"->next = %"<img src=x onerror=window.hacked=1>"
    if %"<b>&amp;\\N{|}" goto "</text><a href=x>"
    call @"</title>\\"(1)
"</text><a href=x>":
    return
}
