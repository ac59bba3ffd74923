gtest = dependency('gtest', main: true)

subdir('unit')
subdir('api')
subdir('install')
subdir('cli')
subdir('hazards')
subdir('demo')
subdir('soak')
