# The set-up that tools/run.ps1 and tools/test.ps1 share, as tools/setup.sh is on Linux.
# It needs no administrator, and installs into the checkout. It runs in Windows PowerShell 5.1.
Set-StrictMode -Version 3
$ErrorActionPreference = 'Continue'  # Otherwise a program's standard error may stop the script.

$Root = Split-Path -Parent $PSScriptRoot
$Build = Join-Path $Root 'build'
$Libraries = Join-Path $Root '.env/Library'

function Write-Status([string]$Text) { [Console]::Error.WriteLine($Text) }

# Runs a program with its output on standard error, which leaves standard output to trainmark.
function Invoke-Step([string]$Failure, [string]$Program, [string[]]$Arguments) {
    & $Program @Arguments | ForEach-Object { Write-Status $_ }
    if ($LASTEXITCODE -ne 0) { throw $Failure }
}

function Test-Stamp([string]$File, [string]$Wanted) {
    [IO.File]::Exists($File) -and [IO.File]::ReadAllText($File) -ceq $Wanted
}

function Find-PackageManager {
    foreach ($name in 'micromamba', 'mamba', 'conda') {
        if (Get-Command $name -ErrorAction Ignore) { return $name }
    }
    throw 'micromamba, mamba and conda are all missing. Run "winget install Mamba.Micromamba", ' +
    'open a new window, and try again.'
}

# Installs the files' packages, unless the folder has just those.
function Install-Environment([string]$Folder, [string[]]$Files) {
    $prefix = Join-Path $Root $Folder
    $packages = foreach ($file in $Files) {
        $list = ([IO.File]::ReadAllText((Join-Path $Root $file)) -split 'dependencies:')[1]
        [regex]::Matches($list, '(?m)^  - (\S+)') | ForEach-Object { $_.Groups[1].Value }
    }
    # An environment holds its own path, so a checkout that has moved needs a new one.
    $wanted = "$prefix $packages"
    $stamp = Join-Path $prefix 'conda-meta/trainmark'
    if (Test-Stamp $stamp $wanted) { return }

    $manager = Find-PackageManager
    if (Test-Path -LiteralPath $prefix) {
        if (-not (Test-Path -LiteralPath (Split-Path $stamp))) {
            throw "$prefix is in the way of the dependencies. Move it, and try again."
        }
        Remove-Item -LiteralPath $prefix -Recurse -Force
    }
    Write-Status "Installing the packages of $Files into $prefix. This happens once."
    $options = 'create', '--yes', '--quiet', '--prefix', $prefix, '--override-channels',
    '--channel', 'conda-forge'
    Invoke-Step "$manager could not install them. Check the network and the free disk space." `
        $manager ($options + $packages)
    [IO.File]::WriteAllText($stamp, $wanted)
}

function Test-Toolkit {
    $source, $folder = (Join-Path $Root 'cmake/has_cuda'), (Join-Path $Root '.cache/has_cuda')
    cmake -S $source -B $folder -G Ninja --fresh 2>&1 | Out-Null
    $LASTEXITCODE -eq 0
}

# Gives that figure of the header which the program itself uses.
function Get-Requirement([string]$Name) {
    $header = [IO.File]::ReadAllText((Join-Path $Root 'gpu_backend/nvidia/requirements.h'))
    [int][regex]::Match($header, " $Name = (\d+);").Groups[1].Value
}

# Gives installed, 12, 13 or none. It is 13 if the driver and every card suit CUDA 13.
function Select-Cuda {
    if (-not (Get-Command nvidia-smi -ErrorAction Ignore)) { return 'none' }
    if (Test-Toolkit) { return 'installed' }
    $cards = nvidia-smi '--query-gpu=compute_cap,driver_version' '--format=csv,noheader'
    if ($LASTEXITCODE -ne 0) { return '12' }
    foreach ($card in $cards) {
        $capability, $driver = $card -split ', '
        if (($capability -as [double]) -lt (Get-Requirement kTuring) / 10 -or
            ($driver -as [double]) -lt (Get-Requirement kLeastDriverForCuda13)) { return '12' }
    }
    '13'
}

# Gives CMake's options for the GPU backend.
function Install-Cuda {
    $cuda = if ($env:TRAINMARK_CUDA) { $env:TRAINMARK_CUDA } else { Select-Cuda }
    if ($cuda -eq 'none') {
        Write-Status 'Building without the GPU backend. To have it, set TRAINMARK_CUDA to 12 or 13.'
        '-DTRAINMARK_GPU=OFF'
    } elseif ($cuda -in '12', '13') {
        Install-Environment ".env-cuda-$cuda" "environments/cuda-$cuda.yml"
        $toolkit = Join-Path $Root ".env-cuda-$cuda/Library"
        "-DCUDAToolkit_ROOT:PATH=$toolkit", "-DCUDNN_ROOT:PATH=$toolkit"
    } elseif ($cuda -ne 'installed') {
        throw "TRAINMARK_CUDA is '$cuda'. Set it to installed, 12, 13 or none, or unset it."
    } elseif (-not (Test-Toolkit)) {
        throw "TRAINMARK_CUDA is 'installed', but no CUDA 12 or 13 with cuDNN 9 was found. " +
        'Set CUDAToolkit_ROOT and CUDNN_ROOT, or set TRAINMARK_CUDA to 12 or 13.'
    }
}

# Sets up, and builds a target. CMake runs again only if its options or the dependencies changed.
function Build-Target([string]$Target) {
    Install-Environment '.env' 'environments/common.yml', 'environments/windows-compiler.yml',
    'environments/windows.yml'
    $folders = (Join-Path $Libraries 'bin'), (Join-Path $Root '.env/bin'), $env:PATH
    $env:PATH = $folders -join [IO.Path]::PathSeparator
    $options = @("-DCMAKE_PREFIX_PATH:PATH=$Libraries", '-DTRAINMARK_TESTS=OFF',
        '--toolchain', (Join-Path $Root 'cmake/windows.cmake'))
    $options += @(Install-Cuda) + @(-split $env:TRAINMARK_CMAKE_OPTIONS) -ne ''

    $packages = [IO.File]::ReadAllText((Join-Path $Root '.env/conda-meta/trainmark'))
    $wanted = "$options $packages $env:CUDAToolkit_ROOT $env:CUDNN_ROOT"
    $stamp = Join-Path $Build 'setup-options'
    if (-not (Test-Stamp $stamp $wanted)) {
        Remove-Item -LiteralPath $stamp -ErrorAction Ignore
        Invoke-Step 'CMake failed, as it says above.' cmake `
        (@('-S', $Root, '--preset', 'release', '--fresh') + $options)
        [IO.File]::WriteAllText($stamp, $wanted)
    }
    Invoke-Step 'the build failed, as it says above.' cmake '--build', $Build, '--target', $Target
}

# Builds a target, runs the block and exits with its code. A script shares the variables of the
# window that runs it, so those are put back.
function Invoke-AfterBuild([string]$Target, [scriptblock]$Block) {
    $before = [Environment]::GetEnvironmentVariables()
    try {
        Build-Target $Target
        & $Block
        exit $LASTEXITCODE
    } catch {
        Write-Status "error: $_"
        exit 2
    } finally {
        foreach ($name in [Environment]::GetEnvironmentVariables().Keys) {
            if (-not $before.Contains($name)) { Remove-Item -LiteralPath "env:$name" }
        }
        foreach ($name in $before.Keys) {
            if ($before[$name]) { [Environment]::SetEnvironmentVariable($name, $before[$name]) }
        }
    }
}
