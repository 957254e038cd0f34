# tools\test.ps1 [--full]: sets up, builds and checks the maths. The other tests need Linux.
. (Join-Path $PSScriptRoot 'setup.ps1')

if ($args -ccontains '-h' -or $args -ccontains '--help') {
    'usage: tools\test.ps1 [--full]'
    'Sets up, builds, and verifies the small cases on each device. --full verifies every case.'
    exit
}
$selection = @(if ($args -ccontains '--full') { '--all' })

Invoke-AfterBuild 'trainmark' {
    foreach ($suite in 'classic', 'modern') {
        & (Join-Path $Build 'bin/trainmark') verify --suite $suite @selection
        if ($LASTEXITCODE -ne 0) { break }
    }
}
