# tools\test.ps1 [--full] [CTEST OPTION...]: sets up, builds and runs the tests.
# Windows has those that check the maths. The others need Linux.
. (Join-Path $PSScriptRoot 'setup.ps1')

if ($args -ccontains '-h' -or $args -ccontains '--help') {
    'usage: tools\test.ps1 [--full] [CTEST OPTION...]'
    'Sets up, builds and runs the tests. --full adds the slow ones; -R REGEX picks by name.'
    exit
}
$arguments = @($args | Where-Object { $_ -cne '--full' })
if ($args -cnotcontains '--full') { $arguments += '--label-exclude', 'full' }

Invoke-AfterBuild 'trainmark' {
    # Tests run side by side, and a spinning thread would take a core from the others.
    $env:OMP_WAIT_POLICY = 'passive'
    ctest --test-dir $Build --parallel ([Environment]::ProcessorCount) --output-on-failure `
        --no-tests=error @arguments
}
