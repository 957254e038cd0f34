# tools\install.ps1 FOLDER: builds trainmark with every kernel, and installs it into that folder.
param([Parameter(Mandatory)][string]$Folder)
. (Join-Path $PSScriptRoot 'setup.ps1')

if (-not $env:TRAINMARK_CUDA) { $env:TRAINMARK_CUDA = '12' }
Invoke-AfterBuild 'trainmark' { cmake --install $Build --prefix $Folder }
